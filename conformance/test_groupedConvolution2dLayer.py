from conformance.checks import conformance_test

test_groupedConvolution2dLayer = conformance_test("groupedConvolution2dLayer")
