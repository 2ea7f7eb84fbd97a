from conformance.checks import conformance_test

test_imread = conformance_test("imread")
