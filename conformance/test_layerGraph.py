from conformance.checks import conformance_test

test_layerGraph = conformance_test("layerGraph")
