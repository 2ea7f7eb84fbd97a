from conformance.checks import conformance_test

test_GetFeatNormalization = conformance_test("GetFeatNormalization")
