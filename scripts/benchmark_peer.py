from moved import forward

forward("peer", globals())
