from conformance.checks import conformance_test

test_GetFeatures = conformance_test("GetFeatures")
