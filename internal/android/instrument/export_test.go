package instrument

var Portable = portable
