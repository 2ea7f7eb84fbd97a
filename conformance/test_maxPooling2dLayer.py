from conformance.checks import conformance_test

test_maxPooling2dLayer = conformance_test("maxPooling2dLayer")
