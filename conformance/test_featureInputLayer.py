from conformance.checks import conformance_test

test_featureInputLayer = conformance_test("featureInputLayer")
