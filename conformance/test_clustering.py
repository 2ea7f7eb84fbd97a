from conformance.checks import conformance_test

test_clustering = conformance_test("clustering")
