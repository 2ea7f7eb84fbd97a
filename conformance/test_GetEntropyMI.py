from conformance.checks import conformance_test

test_GetEntropyMI = conformance_test("GetEntropyMI")
