package server

func (s *Server) addHelperRoutes() {}
