from conformance.checks import conformance_test

test_dlnetwork = conformance_test("dlnetwork")
