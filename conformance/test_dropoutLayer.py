from conformance.checks import conformance_test

test_dropoutLayer = conformance_test("dropoutLayer")
