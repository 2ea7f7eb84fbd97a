from conformance.checks import conformance_test

test_SVM = conformance_test("SVM")
