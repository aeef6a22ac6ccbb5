package api

// PassedOverHeader is in the answer to an action whose selector picked Androids that
// others hold, as by a lease. It names them as a selector does, such as 1-3,7.
const PassedOverHeader = "X-SF-Passed-Over"
