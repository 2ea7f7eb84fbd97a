from conformance.checks import conformance_test

test_save = conformance_test("save")
