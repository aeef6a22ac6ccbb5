package server

func (s *Server) addStillRoutes() {}
