package server

func (s *Server) addNetworkRoutes() {}
