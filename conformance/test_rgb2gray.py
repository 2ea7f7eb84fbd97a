from conformance.checks import conformance_test

test_rgb2gray = conformance_test("rgb2gray")
