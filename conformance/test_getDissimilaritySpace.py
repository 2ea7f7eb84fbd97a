from conformance.checks import conformance_test

test_getDissimilaritySpace = conformance_test("getDissimilaritySpace")
