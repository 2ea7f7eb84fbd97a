from conformance.checks import conformance_test

test_flattenLayer = conformance_test("flattenLayer")
