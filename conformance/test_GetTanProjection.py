from conformance.checks import conformance_test

test_GetTanProjection = conformance_test("GetTanProjection")
