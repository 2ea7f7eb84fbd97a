from conformance.checks import conformance_test

test_imageDatastore = conformance_test("imageDatastore")
