from conformance.checks import conformance_test

test_predict = conformance_test("predict")
