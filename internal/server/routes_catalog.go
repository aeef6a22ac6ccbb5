package server

func (s *Server) addCatalogRoutes() {}
