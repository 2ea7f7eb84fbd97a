from conformance.checks import conformance_test

test_batchNormalizationLayer = conformance_test("batchNormalizationLayer")
