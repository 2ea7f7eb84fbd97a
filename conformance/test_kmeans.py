from conformance.checks import conformance_test

test_kmeans = conformance_test("kmeans")
