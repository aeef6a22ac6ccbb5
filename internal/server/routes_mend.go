package server

func (s *Server) addMendRoutes() {}
