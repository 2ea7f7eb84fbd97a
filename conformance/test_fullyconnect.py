from conformance.checks import conformance_test

test_fullyconnect = conformance_test("fullyconnect")
