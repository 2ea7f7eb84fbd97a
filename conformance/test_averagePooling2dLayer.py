from conformance.checks import conformance_test

test_averagePooling2dLayer = conformance_test("averagePooling2dLayer")
