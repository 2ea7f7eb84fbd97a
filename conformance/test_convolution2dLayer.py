from conformance.checks import conformance_test

test_convolution2dLayer = conformance_test("convolution2dLayer")
