from conformance.checks import conformance_test

test_globalMaxPooling2dLayer = conformance_test("globalMaxPooling2dLayer")
