from conformance.checks import conformance_test

test_adamupdate = conformance_test("adamupdate")
