from moved import forward

forward("measuring", globals())
