from conformance.checks import conformance_test

test_relu = conformance_test("relu")
