namespace isobit {}
