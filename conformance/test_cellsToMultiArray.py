from conformance.checks import conformance_test

test_cellsToMultiArray = conformance_test("cellsToMultiArray")
