package server

func (s *Server) addHostRoutes() {}
