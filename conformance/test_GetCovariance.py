from conformance.checks import conformance_test

test_GetCovariance = conformance_test("GetCovariance")
