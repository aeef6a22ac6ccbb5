package server

func (s *Server) addImageRoutes() {}
