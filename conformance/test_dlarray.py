from conformance.checks import conformance_test

test_dlarray = conformance_test("dlarray")
