package server

func (s *Server) addTestRoutes() {}
