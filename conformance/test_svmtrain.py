from conformance.checks import conformance_test

test_svmtrain = conformance_test("svmtrain")
