from conformance.checks import conformance_test

test_dlupdate = conformance_test("dlupdate")
