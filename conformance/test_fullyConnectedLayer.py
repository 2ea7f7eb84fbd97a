from conformance.checks import conformance_test

test_fullyConnectedLayer = conformance_test("fullyConnectedLayer")
