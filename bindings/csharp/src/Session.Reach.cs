using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// On the host, instead of <see cref="Connect"/>: opens a room on the nearest server of ServerAddress. Only
        /// those who have its code or an invite can then take the open seats, unless it is discoverable or listed.
        /// </summary>
        public void OpenRoom() => Check(Native.framelock_open_room(Handle));

        /// <summary>
        /// The room code to share, such as "K7QM-2XPD". Null until the server has answered; if none does, the session
        /// ends with the reason.
        /// </summary>
        public string GetRoomCode()
        {
            byte* code = stackalloc byte[Constants.CodeSize];
            nuint size;
            return TextIfOk(Native.framelock_get_room_code(Handle, code, Constants.CodeSize, &size), code);
        }

        /// <summary>As <see cref="GetRoomCode"/>, for a code that lets its holder watch and never play.</summary>
        public string GetSpectatorCode()
        {
            byte* code = stackalloc byte[Constants.CodeSize];
            nuint size;
            return TextIfOk(Native.framelock_get_spectator_code(Handle, code, Constants.CodeSize, &size), code);
        }

        /// <summary>
        /// As <see cref="Join"/>, by a room's code, however the player has typed it. Text that is no code
        /// throws, and leaves the session as it was.
        /// </summary>
        public void JoinRoom(string code, int seats = 1)
        {
            using var strings = new Utf8();
            Check(Native.framelock_join_room(Handle, strings.Add(code), (uint)seats));
        }

        /// <summary>
        /// Instead of adding players and connecting: takes seats in the best listed room that has this session's
        /// settings, or else opens and lists one, as <see cref="EventKind.RoomOpened"/> then says.
        /// </summary>
        public void QuickPlay(int seats = 1) => Check(Native.framelock_quick_play(Handle, (uint)seats));

        /// <summary>As <see cref="Spectate"/>, by either of a room's codes.</summary>
        public void SpectateRoom(string code)
        {
            using var strings = new Utf8();
            Check(Native.framelock_spectate_room(Handle, strings.Add(code)));
        }

        /// <summary>
        /// On the host, instead of <see cref="Connect"/>: opens the game to those who have its invite. It needs no
        /// server, though a STUN server lets it connect through more NATs.
        /// </summary>
        public void OpenInvites() => Check(Native.framelock_open_invites(Handle));

        /// <summary>
        /// The invite: one line of text to send to another player. On the host it lets its holder join. On a session
        /// that has joined by an invite, it is the reply for <see cref="AcceptReply"/>. Null for up to 2 s, while
        /// addresses are gathered.
        /// </summary>
        public string GetInvite()
        {
            byte* invite = stackalloc byte[Constants.InviteSize];
            nuint size;
            return TextIfOk(Native.framelock_get_invite(Handle, invite, Constants.InviteSize, &size), invite);
        }

        /// <summary>As <see cref="GetInvite"/> on the host, for an invite that lets its holder watch and never play.</summary>
        public string GetSpectatorInvite()
        {
            byte* invite = stackalloc byte[Constants.InviteSize];
            nuint size;
            return TextIfOk(Native.framelock_get_spectator_invite(Handle, invite, Constants.InviteSize, &size), invite);
        }

        /// <summary>As <see cref="Join"/>, by any text that has an invite in it. Other text throws, and leaves the session as it was.</summary>
        public void JoinInvite(string invite, int seats = 1)
        {
            using var strings = new Utf8();
            Check(Native.framelock_join_invite(Handle, strings.Add(invite), (uint)seats));
        }

        /// <summary>As <see cref="Spectate"/>, by either of a host's invites.</summary>
        public void SpectateInvite(string invite)
        {
            using var strings = new Utf8();
            Check(Native.framelock_spectate_invite(Handle, strings.Add(invite)));
        }

        /// <summary>
        /// On the host: punches a hole in the local NAT for the guest that sent this reply. A host behind a NAT must
        /// call it for every guest that joins by invite from another network.
        /// </summary>
        public void AcceptReply(string reply)
        {
            using var strings = new Utf8();
            Check(Native.framelock_accept_reply(Handle, strings.Add(reply)));
        }

        /// <summary>On the host: one line, shorter than <see cref="Constants.DescriptionSize"/> bytes in UTF-8, that searches show.</summary>
        public void SetDescription(string description)
        {
            using var strings = new Utf8();
            Check(Native.framelock_set_description(Handle, strings.Add(description)));
        }

        /// <summary>
        /// Before connecting: asks what game there is at a room's code or at "host:port", or with no place what
        /// games there are on the LAN. It replaces any earlier search. The session can then join one.
        /// </summary>
        public void Search(string place = null)
        {
            using var strings = new Utf8();
            Check(Native.framelock_search(Handle, strings.Add(place)));
        }

        /// <summary>
        /// As <see cref="Search"/>, for the rooms of this game id that the servers list. Give a listing's code to
        /// <see cref="JoinRoom"/>.
        /// </summary>
        public void SearchRooms() => Search("*");

        /// <summary>True while the latest search may yet find more. Asking makes <see cref="SearchRooms"/> fetch every page.</summary>
        public bool IsSearching => IsListingPending(int.MaxValue);

        /// <summary>True while the latest search may yet find a game at this index. It fetches only the pages up to that one.</summary>
        public bool IsListingPending(int index)
        {
            FramelockListing unused;
            return Native.framelock_get_listing(Handle, (uint)index, &unused, (nuint)sizeof(FramelockListing)) == Result.NotReady;
        }

        /// <summary>
        /// Gets one of the games that the latest search has found so far. It allocates only if you read its text.
        /// </summary>
        public bool TryGetListing(int index, out FramelockListing listing)
        {
            listing = default;
            fixed (FramelockListing* start = &listing)
                return Check(Native.framelock_get_listing(Handle, (uint)index, start, (nuint)sizeof(FramelockListing))) == Result.Ok;
        }

        private static string TextIfOk(Result result, byte* text) => Check(result) == Result.Ok ? Utf8.Decode(text) : null;
    }
}
