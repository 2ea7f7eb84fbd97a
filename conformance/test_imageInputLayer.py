from conformance.checks import conformance_test

test_imageInputLayer = conformance_test("imageInputLayer")
