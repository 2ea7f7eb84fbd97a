from conformance.checks import conformance_test

test_clusteringUnsupervised = conformance_test("clusteringUnsupervised")
