from conformance.checks import conformance_test

test_svmpredict = conformance_test("svmpredict")
