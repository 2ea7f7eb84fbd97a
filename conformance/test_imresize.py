from conformance.checks import conformance_test

test_imresize = conformance_test("imresize")
