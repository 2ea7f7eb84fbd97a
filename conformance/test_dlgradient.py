from conformance.checks import conformance_test

test_dlgradient = conformance_test("dlgradient")
