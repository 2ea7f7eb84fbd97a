from conformance.checks import conformance_test

test_globalAveragePooling2dLayer = conformance_test("globalAveragePooling2dLayer")
