from conformance.checks import conformance_test

test_GetVectorization = conformance_test("GetVectorization")
