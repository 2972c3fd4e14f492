"""Generated code that runs without Python: that of `cpp_wrapper`, and AOTInductor's packages."""
